"""Answer uploaded photos with JSON: `python web_service.py MODEL PORT`, then POST a file's bytes."""

import json
import sys
from wsgiref.simple_server import make_server

import graphrec

recognizer = graphrec.load(sys.argv[1])


def application(request, respond):
    length = request.get("CONTENT_LENGTH", "")
    try:
        if not length.isdecimal() or int(length) > 50_000_000:
            raise graphrec.InputError("post one image of up to 50 MB")
        found = recognizer.detect(request["wsgi.input"].read(int(length)))
        status, answer = "200 OK", [each.to_dict() for each in found]
    except graphrec.InputError as error:
        status, answer = "400 Bad Request", {"error": str(error)}
    respond(status, [("Content-Type", "application/json")])
    return [json.dumps(answer).encode()]


with make_server("127.0.0.1", int(sys.argv[2]), application) as server:
    print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
