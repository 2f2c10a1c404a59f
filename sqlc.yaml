version: "2"
sql:
  - engine: postgresql
    schema: [schema/sqlc_prelude.sql, schema/migrations/0001, schema/migrations/0002, schema/functions]
    queries: queries
    gen:
      go:
        package: queries
        out: queries
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        omit_sqlc_version: true
        omit_unused_structs: true
        query_parameter_limit: 3
        rename: {latest_report_sha256: ReportSHA256}
        overrides:
          - {db_type: timestamptz, go_type: time.Time}
          - {db_type: pg_catalog.timestamptz, go_type: time.Time}
          - {db_type: timestamptz, nullable: true, go_type: {type: time.Time, pointer: true}}
          - {db_type: pg_catalog.timestamptz, nullable: true, go_type: {type: time.Time, pointer: true}}
          - {db_type: interval, go_type: time.Duration}
          - {db_type: pg_catalog.interval, go_type: time.Duration}
          - {db_type: interval, nullable: true, go_type: {type: time.Duration, pointer: true}}
          - {db_type: pg_catalog.interval, nullable: true, go_type: {type: time.Duration, pointer: true}}
