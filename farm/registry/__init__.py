"""Signed builds in an OCI registry."""
