from .file import write_report as write_report
