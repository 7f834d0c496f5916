"""What a model's output means. `probing.probe` calls the model on a few rows, and then:

- `columns` finds the columns in whatever it returned;
- `classes` says which class each stands for;
- `meaning` settles their scale, from the adapter, the options and the targets;
- `registered` holds an unwrapped model to the answers of its pyfunc.
"""
