# Deploys the flows to a team's own Prefect server: see docs/services.md.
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
      settings:
        home: "{{ $NIGHTCAST_HOME }}"
        # Filled in by the worker, so that a password in it never reaches the server.
        source: "${NIGHTCAST_SOURCE}"

  - name: what-if
    description: Try other costs or lead times on a data set's latest forecasts. Started by hand.
    entrypoint: flows.what_if.what_if
    work_pool: *pool
    parameters:
      changes:
        home: "{{ $NIGHTCAST_HOME }}"
