"""The largest jobs accepted. Each refusal names the option that narrows the job."""

FEATURES = 5_000
GRID_POINTS = 1_000
CLASSES = 100
GROUPS = 20
PAIRS = 50
CHECKED_LEVELS = 5_000  # of one feature, under a policy or a baseline
STORED_ICE_VALUES = 50_000_000
