# Two clusters, each with a schema registry, and spoor copying from east to west.
# docs/replicator.md has the steps.
name: spoor-replicator

x-broker: &broker
  KAFKA_NODE_ID: 1
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
  KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
  KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
  KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
  KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0

x-registry: &registry
  image: confluentinc/cp-schema-registry:8.0.0
  restart: on-failure
  healthcheck:
    test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8081"]
    interval: 2s
    retries: 60

services:
  east:
    image: apache/kafka:4.1.0
    environment:
      <<: *broker
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://east:9092

  west:
    image: apache/kafka:4.1.0
    environment:
      <<: *broker
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://west:9092

  east-registry:
    <<: *registry
    depends_on: [east]
    environment:
      SCHEMA_REGISTRY_HOST_NAME: east-registry
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: east:9092

  west-registry:
    <<: *registry
    depends_on: [west]
    ports:
      - 127.0.0.1:8082:8081
    environment:
      SCHEMA_REGISTRY_HOST_NAME: west-registry
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: west:9092

  spoor:
    build:
      context: ../..
      dockerfile: docker/Dockerfile
    command: [run, /etc/spoor/replicator.json]
    volumes:
      - ./replicator.json:/etc/spoor/replicator.json:ro
    ports:
      - 127.0.0.1:8083:8083
    depends_on: [east, west]
    stop_grace_period: 30s
    environment:
      BOOTSTRAP_SERVERS: west:9092
      GROUP_ID: replicator
      CONFIG_STORAGE_TOPIC: replicator-configs
      OFFSET_STORAGE_TOPIC: replicator-offsets
      STATUS_STORAGE_TOPIC: replicator-status
      CONNECT_EXACTLY_ONCE_SOURCE_SUPPORT: enabled
