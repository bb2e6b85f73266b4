"""What happens between supersteps. It runs on the coordinator or, if a job has only one, on the worker."""
