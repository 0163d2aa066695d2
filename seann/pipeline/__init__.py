"""From a config to jobs: the plan, its digests, the checks before a run, and one step for each rule."""
