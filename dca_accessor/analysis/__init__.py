"""The public functions of a frame: inputs, risks and estimators put together."""
