"""A small API server on loopback: discovery, paged lists and watches, with the faults that real ones have."""

import json
import queue
import threading
import time
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from scalegate_schemas.objects.kinds import KINDS

TOKEN = "test-token"
_ADD_ONS = ("argoproj.io", "keda.sh", "karpenter.sh", "scalegate")


def eventually(condition):
    """Waits for a client to catch up."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class FakeApi:
    def __init__(self, objects=()):
        self.served = defaultdict(dict)
        """The plural of each kind, by apiVersion. A group's earlier versions are preferred."""
        for kind in KINDS.values():
            if kind.group not in _ADD_ONS:
                self.serve(f"{kind.group}/v1".lstrip("/"), kind.name, kind.plural)
        self.objects = defaultdict(dict)
        self.requests = []
        self.faults = {}
        """By path or plural: a function from the query to a status and a body, or to None for no fault."""
        self._version, self._oldest, self._history = 1, 0, []
        self._watches = []
        self._lock = threading.Lock()
        for item in objects:
            self.put(item)

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.api, self._server.request_queue_size = self, 64
        self._server.server_bind()
        self._server.server_activate()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self.drop_watches()

    def kubeconfig(self, path, context="test", user=None):
        config = {
            "clusters": [{"name": context, "cluster": {"server": self.url}}],
            "users": [{"name": context, "user": user or {"token": TOKEN}}],
            "contexts": [{"name": context, "context": {"cluster": context, "user": context}}],
            "current-context": context,
        }
        path.write_text(json.dumps(config))
        return path

    def serve(self, api_version, kind, plural):
        self.served[api_version][kind] = plural

    def forbid(self, plural):
        self.faults[plural] = lambda query: (403, {"code": 403, "message": f"{plural} is forbidden"})

    def put(self, item, change="ADDED"):
        with self._lock:
            self._version += 1
            item = {**item, "metadata": {**item["metadata"], "resourceVersion": str(self._version)}}
            key = item["metadata"].get("namespace", ""), item["metadata"]["name"]
            self.objects[item["kind"]][key] = item
            if change == "DELETED":
                del self.objects[item["kind"]][key]
            self._history.append((self._version, change, item))
            for kind, events in self._watches:
                if kind == item["kind"]:
                    events.put({"type": change, "object": item})

    def delete(self, item):
        self.put(item, "DELETED")

    def drop_watches(self):
        with self._lock:
            while self._watches:
                self._watches.pop()[1].put(None)

    def compact(self):
        """Forgets the history, so that a watch from an earlier version gets a 410."""
        self._oldest = self._version

    def answer(self, path, query):
        """A status and a body, or a queue of watch events."""
        plural = path.rpartition("/")[2]
        for name in (path, plural):
            if name in self.faults and (fault := self.faults[name](query)):
                return fault
        if path == "/apis":
            groups = defaultdict(list)
            for version in self.served:
                groups[version.rpartition("/")[0]].append({"groupVersion": version})
            return 200, {"groups": [{"name": name, "versions": each} for name, each in groups.items() if name]}
        rest = path.split("/", 2)[2]
        if rest in self.served:
            return 200, {"resources": [{"name": name, "kind": kind} for kind, name in self.served[rest].items()]}
        for kind, name in self.served.get(rest.rpartition("/")[0], {}).items():
            if name == plural:
                return 200, self._watch(kind, query) if "watch" in query else self._page(kind, query)
        return 404, {"code": 404, "message": "the server could not find the requested resource"}

    def _page(self, kind, query):
        with self._lock:
            items = [item for _, item in sorted(self.objects[kind].items()) if _selected(item, query)]
            metadata = {"resourceVersion": str(self._version)}
        start = int(query.get("continue", 0))
        end = start + int(query["limit"])
        if end < len(items):
            metadata |= {"continue": str(end), "remainingItemCount": len(items) - end}
        bare = [{key: item[key] for key in item.keys() - {"apiVersion", "kind"}} for item in items[start:end]]
        return {"metadata": metadata, "items": bare}

    def _watch(self, kind, query):
        events, since = queue.Queue(), int(query["resourceVersion"])
        with self._lock:
            if since < self._oldest:
                events.put({"type": "ERROR", "object": {"code": 410, "message": "too old resource version"}})
            for version, change, item in self._history:
                if version > since and item["kind"] == kind:
                    events.put({"type": change, "object": item})
            self._watches.append((kind, events))
        return events


def _selected(item, query):
    field, _, wanted = query.get("fieldSelector", "").partition("=")
    fields = {"": "", "metadata.name": item["metadata"]["name"], "source": item.get("source", {}).get("component")}
    return fields[field] == wanted


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        api, url = self.server.api, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        api.requests.append((url.path, query))
        signed_in = self.headers.get("Authorization", "").lower() == f"bearer {TOKEN}"
        status, body, *headers = api.answer(url.path, query) if signed_in else (401, {"message": "Unauthorized"})
        self.send_response(status)
        for header in (*headers, ("Transfer-Encoding", "chunked")):
            self.send_header(*header)
        with suppress(ConnectionError):
            self.end_headers()
            if isinstance(body, queue.Queue):
                for event in iter(body.get, None):
                    self._chunk(json.dumps(event).encode() + b"\n")
                self.close_connection = True  # with no last chunk, as when a connection breaks
            else:
                self._chunk(body if isinstance(body, bytes) else json.dumps(body).encode())
                self._chunk(b"")

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
