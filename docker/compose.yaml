# Kafka, PostgreSQL and spoor, to try out. docs/deploying.md has the steps.
name: spoor

services:
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0

  postgres:
    image: postgres:18
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: secret
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]
      interval: 2s
      retries: 30

  spoor:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: [run, /etc/spoor/shop.json]
    volumes:
      - ./shop.json:/etc/spoor/shop.json:ro
    ports:
      - 127.0.0.1:8083:8083
    depends_on:
      kafka:
        condition: service_started
      postgres:
        condition: service_healthy
    stop_grace_period: 30s
    # Those of Debezium's image.
    environment:
      BOOTSTRAP_SERVERS: kafka:9092
      GROUP_ID: spoor
      CONFIG_STORAGE_TOPIC: spoor-configs
      OFFSET_STORAGE_TOPIC: spoor-offsets
      STATUS_STORAGE_TOPIC: spoor-status
      CONNECT_EXACTLY_ONCE_SOURCE_SUPPORT: enabled
