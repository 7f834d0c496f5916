from mlflow_pseudo_odds.cli import main

main(prog_name="mlflow-pseudo-odds")
