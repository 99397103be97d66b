"""Where runs and jobs are performed, and how their events reach live readers: in one process or a cluster."""
