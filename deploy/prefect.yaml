# Fill in the three paths, as the worker's machine sees them. A deployment runs one suite.
name: nightcheck

# nightcheck is installed on the worker, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /srv/project

deployments:
  - name: evals
    entrypoint: nightcheck.flows.deployment:nightly_flow
    parameters:
      suite: /srv/project/evals/suite.yaml
      home: /var/lib/nightcheck/home
    # Keep this the same as `schedule` in the suite file, which a work pool does not read.
    schedules:
      - cron: "0 3 * * *"
        timezone: UTC
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool:
      name: nightcheck
