"""Verifiers: from candidates to placed and scored graphs."""
