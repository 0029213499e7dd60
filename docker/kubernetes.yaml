# Two workers behind a service. Set the image and the brokers; see docs/deploying.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spoor
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: spoor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: spoor
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8083"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 1001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: spoor
          image: registry.example.com/spoor:VERSION
          args: [run, --log-format=json]
          ports:
            - {name: rest, containerPort: 8083}
          # Those of Confluent's image.
          env:
            - {name: CONNECT_BOOTSTRAP_SERVERS, value: "kafka:9092"}
            - {name: CONNECT_GROUP_ID, value: spoor}
            - {name: CONNECT_CONFIG_STORAGE_TOPIC, value: spoor-configs}
            - {name: CONNECT_OFFSET_STORAGE_TOPIC, value: spoor-offsets}
            - {name: CONNECT_STATUS_STORAGE_TOPIC, value: spoor-status}
            - {name: CONNECT_CONFIG_STORAGE_REPLICATION_FACTOR, value: "-1"}
            - {name: CONNECT_OFFSET_STORAGE_REPLICATION_FACTOR, value: "-1"}
            - {name: CONNECT_STATUS_STORAGE_REPLICATION_FACTOR, value: "-1"}
            - {name: CONNECT_KEY_CONVERTER, value: org.apache.kafka.connect.json.JsonConverter}
            - {name: CONNECT_VALUE_CONVERTER, value: org.apache.kafka.connect.json.JsonConverter}
            - {name: CONNECT_EXACTLY_ONCE_SOURCE_SUPPORT, value: enabled}
            # A connector reads a key of the secret as ${dir:/etc/secrets:KEY}.
            - {name: CONNECT_CONFIG_PROVIDERS, value: dir}
            - {name: CONNECT_CONFIG_PROVIDERS_DIR_CLASS, value: org.apache.kafka.common.config.provider.DirectoryConfigProvider}
            - {name: CONNECT_CONFIG_PROVIDERS_DIR_PARAM_ALLOWED_PATHS, value: /etc/secrets}
            - name: CONNECT_REST_ADVERTISED_HOST_NAME
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          readinessProbe:
            httpGet: {path: /health, port: rest}
            periodSeconds: 5
          # Not /health, which also fails while Kafka is away. A restart would not cure that.
          livenessProbe:
            tcpSocket: {port: rest}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: secrets, mountPath: /etc/secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secrets
          secret: {secretName: spoor, optional: true}
        # For large transactions of MySQL that are held back. Nothing here is needed after a restart.
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: spoor
spec:
  selector:
    app.kubernetes.io/name: spoor
  ports:
    - {name: rest, port: 8083, targetPort: rest}
