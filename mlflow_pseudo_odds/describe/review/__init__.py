"""The comparison with a baseline and the verdict on a policy, in words."""
