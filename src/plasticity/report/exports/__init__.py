"""Figures, spreadsheets, transcripts and games as files for other tools."""
