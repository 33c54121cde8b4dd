"""Loading a server on loopback with `wrk`, for a bounded time."""

import json
import statistics
import subprocess
import time

SECONDS = 8
_SCRIPT = """
local bodies, at = {}, 0
init = function(arguments) for line in io.lines(arguments[1]) do bodies[#bodies + 1] = line end end
request = function()
  at = at % #bodies + 1
  return wrk.format("POST", nil, {["Content-Type"] = "application/json"}, bodies[at])
end
done = function(summary, latency)
  local failed = summary.errors.status + summary.errors.timeout
  local rate = 1e6 * (summary.requests - summary.errors.status) / summary.duration
  print(string.format("[%f, %f, %d]", rate, latency:percentile(99) / 1e3, failed))
end
"""


class Server:
    def __init__(self, client, scratch):
        self.client, self.seconds_to_ready = client, client.seconds_to_ready
        self._process, self._scratch = client.process, scratch

    def post(self, route, body):
        return self.client.post(route, json=body).raise_for_status()

    def median_ms(self, bodies):
        return 1000 * statistics.median(seconds(self.post, "/v1/classify", b) for b in bodies)

    def load(self, bodies, clients):
        """Requests answered a second, and their 99th percentile in milliseconds."""
        script, lines = self._scratch / "load.lua", self._scratch / "bodies"
        script.write_text(_SCRIPT)
        lines.write_text("".join(json.dumps(body) + "\n" for body in bodies))
        options = ["-t1", f"-c{clients}", f"-d{SECONDS}s", "--timeout", "10s", "-s", script]
        url = str(self.client.base_url.join("/v1/classify"))
        output = subprocess.check_output(["wrk", *options, url, "--", lines])
        rate, p99, failed = json.loads(output.splitlines()[-1])
        if failed:
            print(f"{failed} requests failed, and do not count")
        return rate, p99

    def largest_process_mb(self):
        return max(own.memory_info().rss for own in self._process.children(recursive=True)) / 1e6


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started
