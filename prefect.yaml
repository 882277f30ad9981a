# Deployments for two process work pools, `cpu` and `gpu`. docs/production.md has the commands.
# Both pools must reach the same shards and registry: one shared workspace, or an S3 store and a tracking server.
name: airfoilgen

# The flows are imported from the installed package, but Prefect needs at least one pull step.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

# A worker runs each flow in a temporary folder, so the workspace is fixed here: AIRFOILGEN_WORKSPACE, or ./workspace.
build:
  - airfoilgen.flows.deployments.locate_workspace:
      id: workspace

definitions:
  parameters: &parameters
    workspace: "{{ workspace.root }}"

deployments:
  - name: cpu
    description: Build the dataset, then start training on the gpu pool.
    entrypoint: airfoilgen.flows.deployments.pipeline_flow
    parameters: *parameters
    work_pool: { name: cpu }

  - name: cpu
    entrypoint: airfoilgen.flows.dataset.rerun_flow
    parameters: *parameters
    work_pool: { name: cpu }

  - name: cpu
    entrypoint: airfoilgen.flows.calibration.calibration_flow
    parameters: *parameters
    work_pool: { name: cpu }

  - name: gpu
    entrypoint: airfoilgen.flows.training.training_flow
    parameters: *parameters
    work_pool: { name: gpu }

  - name: gpu
    entrypoint: airfoilgen.flows.refresh.refresh_flow
    parameters: *parameters
    work_pool: { name: gpu }
    concurrency_limit: { limit: 1, collision_strategy: CANCEL_NEW }
    schedules:
      - cron: "0 2 * * *"
