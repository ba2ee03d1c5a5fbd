"""Reuse and failure analysis. It only reads a run, but for the judge in `judging`."""

from plasticity.diagnosis.findings import diagnose
from plasticity.diagnosis.labels import judges
from plasticity.diagnosis.records import AgentDiagnosis, Diagnosis

__all__ = ["AgentDiagnosis", "Diagnosis", "diagnose", "judges"]
