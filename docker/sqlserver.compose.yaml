# A real SQL Server for the tests, in place of their stand-in. See docs/sqlserver-stand-in.md.
#
#   docker compose -f docker/sqlserver.compose.yaml up --wait
#   SPOOR_TEST_SQLSERVER=127.0.0.1:1433 make test
#
# Starting it accepts Microsoft's licence for the Developer edition.
name: spoor-test-sqlserver
services:
  sqlserver:
    image: mcr.microsoft.com/mssql/server:2022-latest
    platform: linux/amd64
    ports:
      - 127.0.0.1:1433:1433
    environment:
      ACCEPT_EULA: "Y"
      MSSQL_PID: Developer
      MSSQL_SA_PASSWORD: Capture-me-1
      MSSQL_AGENT_ENABLED: "true" # it runs the capture jobs
    healthcheck:
      test:
        - CMD-SHELL
        - /opt/mssql-tools18/bin/sqlcmd -C -b -U sa -P "$$MSSQL_SA_PASSWORD" -Q 'SELECT 1'
      interval: 2s
      retries: 60
