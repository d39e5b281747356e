# Deploys the flows to a team's own Prefect server: see docs/runbook.md.
name: nightcast
pull: []

deployments:
  - name: nightly
    description: Retrain, backtest and publish one data set.
    entrypoint: flows.nightly.nightly
    work_pool: &pool
      name: nightcast
      job_variables:
        env:
          PYTHONSAFEPATH: "1"
    concurrency_limit: 1
    schedules:
      # Not between 01:00 and 03:00, which daylight saving skips or doubles in many zones.
      - cron: "30 3 * * *"
        timezone: UTC
    parameters:
      settings: &data
        home: "{{ $NIGHTCAST_HOME }}"
        # Filled in by the worker, so that a password in it never reaches the server.
        source: "${NIGHTCAST_SOURCE}"

  - name: retrain
    description: The nightly run, with every model trained afresh. Started by hand.
    entrypoint: flows.nightly.nightly
    work_pool: *pool
    parameters:
      settings:
        <<: *data
        retrain: true

  - name: forecast
    description: Read the source and publish with the stored weights, with no training. Started by hand.
    entrypoint: flows.nightly.nightly
    work_pool: *pool
    parameters:
      settings:
        <<: *data
        forecast_only: true

  - name: ingest
    description: Add the source to the stored history, and nothing more. Started by hand.
    entrypoint: flows.nightly.ingest_only
    work_pool: *pool
    parameters:
      settings: *data

  - name: what-if
    description: Try other costs or lead times on a data set's latest forecasts. Started by hand.
    entrypoint: flows.what_if.what_if
    work_pool: *pool
    parameters:
      changes:
        home: "{{ $NIGHTCAST_HOME }}"
