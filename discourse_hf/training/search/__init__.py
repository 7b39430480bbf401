"""Many runs of one recipe: the search for task weights, and sweeps of any other key."""
