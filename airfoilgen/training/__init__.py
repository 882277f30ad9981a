"""Training, free of Prefect and MLflow: the data it draws from, the one loop, and each stage's objective."""
