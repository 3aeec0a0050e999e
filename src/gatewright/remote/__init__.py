"""A target whose attempts are made in another process, as for `--ray` and `--against`.

runner -> RemoteTarget -> a Link -> Child  ~~  serve -> Worker -> the real target
"""
