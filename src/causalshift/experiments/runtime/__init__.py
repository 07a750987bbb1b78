"""What jobs need to run: logs, locks, devices, the fork server and the conda environment."""
