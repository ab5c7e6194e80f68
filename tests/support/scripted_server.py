"""A scripted model behind a real OpenAI-compatible endpoint on the loopback interface."""

import json
import math
import re
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class ScriptedResponse(NamedTuple):
    """An HTTP response. `body` is sent as JSON, unless it is a string, or an iterator of chunks of bytes."""

    status: int
    body: dict | str | Iterator[bytes]
    headers: dict


def build_completion(text, finish_reason="stop", top_probabilities=None, prompt_tokens=10, **message_fields):
    """Build a chat completion with `text`. `top_probabilities` maps candidates for its first token to probabilities."""
    choice = {"message": {"content": text, **message_fields}, "finish_reason": finish_reason}
    if top_probabilities:
        top_logprobs = [
            {"token": token, "logprob": math.log(probability)} for token, probability in top_probabilities.items()
        ]
        choice["logprobs"] = {"content": [{"token": text, "logprob": 0, "top_logprobs": top_logprobs}]}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 5}
    return ScriptedResponse(200, {"choices": [choice], "usage": usage}, {})


def build_error_response(status, message, headers=None, **error_fields):
    return ScriptedResponse(status, {"error": {"message": message, **error_fields}}, headers or {})


def build_default_reply(body):
    """Reply to the request `body` as a cooperative model would, in every role.

    As a judge, it considers an item met if the item's last word occurs in the response.
    """
    prompt = body["messages"][-1]["content"]
    if body.get("logprobs"):
        return _build_yes_no_reply(prompt)
    if body.get("response_format"):
        schema = body["response_format"]["json_schema"]["schema"]
        return build_completion(json.dumps(_build_structured_output(schema, prompt)))
    return build_completion("You need rest.")


def _build_yes_no_reply(prompt):
    last_line = prompt.rpartition("\n")[2]
    item_match = re.search(r': "(.*)"\?', last_line) or re.search(r'(?:involve|A possible error:) "(.*)"', prompt)
    is_met = not item_match or _is_item_met(item_match[1], prompt)
    yes_probability = 0.9 if is_met else 0.2
    top_probabilities = {"Yes": yes_probability, "No": 1 - yes_probability}
    return build_completion("Yes" if is_met else "No", top_probabilities=top_probabilities)


def _build_structured_output(schema, prompt):
    """Build a value for `schema`, whose fields and definitions identify the role."""
    fields = schema["properties"]
    definitions = schema.get("$defs", {})
    if "verdicts" in fields:
        item_texts = re.findall(r"^\d+\. (.*)", prompt.rpartition("\nItems:")[2], re.MULTILINE)
        build_verdict = _build_reasoned_verdict if definitions else _is_item_met
        return {"verdicts": [build_verdict(item_text, prompt) for item_text in item_texts]}
    if "mistake" in fields:
        return {"mistake": re.search(r'Wrong attempt:\n"""\n\W*(\w+)', prompt)[1].lower()}
    if "keyword" in fields:
        word = re.search(r'The mistake: "(\w+)', prompt)[1]
        return {"keyword": word[:3], "description": f"Slips on {word}.", "details": f"Look for {word}."}
    if "choice" in fields:
        stem = _get_last_word(prompt.partition('"? Reply')[0])[:4]
        matches = (choice for choice in _get_choices(fields["choice"]) if stem in choice.lower())
        return {"choice": next(matches, "none")}
    if "colour" in fields:
        return {"colour": _get_choices(fields["colour"])[0]}
    if "domains" in fields:
        return {"domains": _get_choices(fields["domains"]["items"])[:1]}
    if "criteria" in fields:
        return {"criteria": _get_choices(fields["criteria"]["items"])[:2]}
    if "criterion" in fields:
        word = re.search(r"^Item: .*?(\w+)\W*$", prompt, re.MULTILINE)[1]
        labels = _get_choices(fields["criterion"])
        return {"criterion": next((label for label in labels if word in label), labels[-1])}
    if "keep" in fields:
        return {"keep": _get_choices(fields["keep"]["items"])[:6]}
    if "Faulty" in definitions:
        audit = {field_name: {"verdict": "sound"} for field_name in fields}
        return audit | {"item_1": {"verdict": "unclear", "fix": "Say it plainly."}}
    if "Replacement" in definitions:
        first_item_text = re.search(r"^1\. \[.*?] (.*)", prompt, re.MULTILINE)[1]
        return {"item_1": [{"text": first_item_text.replace("the need", "plainly the need"), "importance": 2}]}
    if "items" in fields:
        return _build_analyst_output(definitions["Item"], prompt)
    return {"text": "Gives enough reasons to rest."}


def _build_analyst_output(item_schema, prompt):
    """Draft one item for each criterion in `item_schema`, or two fixed items if it has none."""
    criterion_schema = item_schema["properties"].get("criterion")
    labels = _get_choices(criterion_schema) if criterion_schema else ["rest", "water"]
    verb = "As the note asks, states" if "Follow this note" in prompt else "States"
    items = []
    for label in labels:
        item = {"text": f"{verb} the need for {label.split()[-1]}.", "importance": 2}
        if criterion_schema:
            item["criterion"] = label
        items.append(item)
    return {"answer": "Rest and drink.", "items": items}


def _build_reasoned_verdict(item_text, prompt):
    word = _get_last_word(item_text)
    if _is_item_met(item_text, prompt):
        return {"reason": f"It names {word}.", "quote": word, "met": True}
    return {"reason": f"It lacks {word}.", "quote": "", "met": False}


def _is_item_met(item_text, prompt):
    response = re.search(r'Response:\n("{3,})\n(.*?)\n\1', prompt, re.DOTALL)[2]
    return _get_last_word(item_text).lower() in response.lower()


def _get_last_word(text):
    return re.findall(r"\w+", text)[-1]


def _get_choices(enum_schema):
    return enum_schema.get("enum") or [enum_schema["const"]]


class ScriptedServer(ThreadingHTTPServer):
    """A model server in a background thread, at `url`.

    A test controls it with these attributes:
        script: maps a request's body to a `ScriptedResponse`.
        queued: responses that are sent, in order, before `script` is used.
        delay: the seconds to wait before each completion.
        models: the entries of `GET /models`.

    It records these:
        requests, times, keys: the body, the arrival time and the Authorization header of each POST request.
        peak: the maximum number of concurrent requests.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = build_default_reply
        self.queued = []
        self.delay = 0
        self.models = []
        self.requests = []
        self.times = []
        self.keys = []
        self.peak = 0
        self.active_handlers = set()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def handle_error(self, request, client_address):
        """Print no traceback, because tests kill clients during a request."""

    def stop(self):
        self.shutdown()
        self.server_close()


class _RequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # Buffering sends the headers and the body in one packet, which avoids a delayed ACK.
    wbufsize = -1

    def do_GET(self):
        self._send_scripted_response(200, {"data": self.server.models}, {})

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(body)
        server.times.append(time.monotonic())
        server.keys.append(self.headers["Authorization"])
        server.active_handlers.add(self)
        server.peak = max(server.peak, len(server.active_handlers))
        time.sleep(server.delay)
        server.active_handlers.discard(self)
        response = server.queued.pop(0) if server.queued else server.script(body)
        self._send_scripted_response(*response)

    def _send_scripted_response(self, status, body, headers):
        if isinstance(body, Iterator):
            self._send_chunks(status, body, headers)
            return
        text = body if isinstance(body, str) else json.dumps(body)
        content = text.encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _send_chunks(self, status, chunks, headers):
        """Send each of `chunks` as soon as it is produced, and end the body by closing the connection."""
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(chunk)
            self.wfile.flush()

    def log_message(self, *_):
        pass
