"""The files in deploy/, through their own tools."""

import json
import shutil
import subprocess
from pathlib import Path

import yaml

from conftest import need

DEPLOY = Path(__file__).parents[1] / "deploy"
MONITORING = DEPLOY / "monitoring"


def promtool(*arguments):
    program = need(shutil.which("promtool"), "promtool (Debian's prometheus)")
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_prometheus_takes_its_settings_and_the_dashboards_queries(tmp_path):
    promtool("check", "config", MONITORING / "prometheus.yml")
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [t["expr"].replace("$__rate_interval", "5m") for p in panels for t in p["targets"]]
    rules = [{"record": f"q{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules").write_text(yaml.dump({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules")


def test_the_alerts_fire_for_faults_and_not_for_a_healthy_replica(tmp_path):
    series = {
        'relground_rules_version{job="relground",instance="well"}': "1+1x20",
        'relground_rules_version{job="relground",instance="late"}': "0+1x20",
        'relground_rules_version{job="relground",instance="stuck"}': "1+0x20",
        'relground_store_up{job="relground",instance="well"}': "1+0x20",
        'relground_store_up{job="relground",instance="stuck"}': "0+0x20",
        'relground_requests_total{job="relground",status="200"}': "0+100x20",
        'relground_requests_total{job="relground",status="429"}': "0+10x20",
    }
    firing = [
        '{alertname="RelgroundRulesStale",instance="stuck"}',
        '{alertname="RelgroundRuleDatabaseAway",instance="stuck"}',
        '{alertname="RelgroundOverloaded"}',
    ]
    check = {
        "expr": 'sum by (alertname, instance) (ALERTS{alertstate="firing"})',
        "eval_time": "18m",
        "exp_samples": [{"labels": labels, "value": 1} for labels in firing],
    }
    given = [{"series": name, "values": values} for name, values in series.items()]
    case = {"interval": "1m", "input_series": given, "promql_expr_test": [check]}
    test = {"rule_files": [str(MONITORING / "alerts.yml")], "tests": [case]}
    (tmp_path / "test").write_text(yaml.dump(test))
    promtool("test", "rules", tmp_path / "test")
