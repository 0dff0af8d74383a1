"""What Cluster Autoscaler says of itself: in its flags, its status ConfigMap, its taints and its events."""
