import json, os
T = json.loads(os.environ.get("TUNE", "{}"))
def t(name, default):
    return T.get(name, default)
def ts(prefix, values, n=16):
    values = [T.get(f"{prefix}{i}", v) for i, v in enumerate(values)]
    return values + [0] * (n - len(values))
