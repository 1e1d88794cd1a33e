"""From a Spec to the Environment that a board should run, and the parcel that takes it there."""
