kind: ray
