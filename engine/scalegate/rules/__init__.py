"""Policy files compiled to durable-rules. The first matching rule wins. Nothing here knows Kubernetes."""
