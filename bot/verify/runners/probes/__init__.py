"""What runs inside the gate to watch its test runners. It is copied there as `octo_probes`.

Each start of a runner writes one report: JSON lines in the folder named by OCTO_CODE_REPORTS.
The runner takes that variable out of its environment, so a runner that a test starts is left alone.
The pytest and unittest probes run on the repo's own Python: 3.7 or newer, standard library only.
"""
