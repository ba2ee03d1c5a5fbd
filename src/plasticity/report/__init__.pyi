from .page.file import write_report as write_report
