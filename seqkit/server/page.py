"""Renders the OpenAPI document as a self-contained HTML page."""

import base64
import hashlib
import json
from collections.abc import Iterable
from html import escape

from seqkit.server.openapi import Json
from seqkit.server.responses import JSON, NOTES_HEADER

STYLE = """
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
th, td { text-align: left; padding: 0.1rem 1.5rem 0.1rem 0 }
label { display: block; margin: 0.5rem 0 }
textarea { width: 100%; box-sizing: border-box }
pre { white-space: pre-wrap; overflow-wrap: anywhere }
"""
SCRIPT = f"""
document.querySelector("form").onsubmit = async (event) => {{
  event.preventDefault();
  const form = event.target, shown = document.querySelector("#response");
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const file = form.querySelector("[type=file]")?.files[0];
  const rows = query.has("text") ? "" : form.querySelector("textarea")?.value;
  const headers = {{ "Content-Type": file?.type ?? "{JSON}" }};
  try {{
    const response = await fetch("predict?" + query, {{ method: "POST", headers, body: file ?? rows }});
    const notes = JSON.parse(response.headers.get("{NOTES_HEADER}") ?? "[]").map((note) => "Note: " + note);
    const status = response.status + " " + response.statusText;
    shown.textContent = [status, ...notes, await response.text()].join("\\n");
  }} catch (error) {{
    shown.textContent = error;
  }}
}};
"""


def _csp_hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


CSP = (
    f"default-src 'none'; connect-src 'self'; frame-ancestors 'none'; "
    f"script-src {_csp_hash(SCRIPT)}; style-src {_csp_hash(STYLE)}"
)


def page(document: Json) -> str:
    predict, title = document["paths"]["/predict"]["post"], escape(document["info"]["title"])
    request, response = predict["requestBody"]["content"], predict["responses"]["200"]["content"]
    types = escape(", ".join(request))
    if JSON in request:
        columns = _column_table("Request", request[JSON]) + _column_table("Response", response[JSON])
        rows = ",\n ".join(json.dumps(row, ensure_ascii=False) for row in request[JSON]["example"])
        body = f'<label>Rows <textarea rows="8">[{escape(rows)}]</textarea></label>'
    else:
        columns, body = "", f'<label>File <input type="file" accept="{types}" required></label>'
    options = "".join(
        f'<label>{option["name"]} <input name="{option["name"]}"></label>' for option in predict["parameters"]
    )
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><style>{STYLE}</style>
<h1>{title}</h1>
<p>From <a href="openapi.json">openapi.json</a>. <code>GET /health</code> tells whether the server is up.</p>
<h2>POST /predict</h2>
<p>{escape(predict["description"])}</p><p>Content types: {types}</p>
{columns}
<h3>Try it</h3>
<form>{body}{options}<button>Send</button></form>
<pre id="response" aria-live="polite"></pre>
<script>{SCRIPT}</script></html>"""


def _column_table(title: str, content: Json) -> str:
    columns = content["schema"]["items"]["properties"]
    rows = (_row("td", [name, cell.get("description", cell["type"][0])]) for name, cell in columns.items())
    return f"<h3>{title} columns</h3><table>{_row('th', ['Column', 'Type'])}{''.join(rows)}</table>"


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
