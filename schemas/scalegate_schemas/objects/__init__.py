"""The fields of Kubernetes objects that scalegate reads. Other fields are ignored."""
