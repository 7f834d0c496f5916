"""What a model's output means. `probing.probe` calls the model on a few rows, and then:

- `columns` finds the columns in whatever it returned;
- `classes` says which class each stands for;
- `meaning` settles their scale, from the adapter and the targets;
- `told` applies what the options say of it: another scale, a scorecard, an offset;
- `registered` holds an unwrapped model to the answers of its pyfunc.
"""
