"""One module for each screen. A page draws its models, and keeps no state of the workflow."""
