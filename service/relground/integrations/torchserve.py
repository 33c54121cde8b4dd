"""A TorchServe archive of a bundle and a set of rules, and the handler that it names."""

import tempfile
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from relground.errors import InvalidInput, RelgroundError, needing
from relground.extractor import Extractor
from relground.formats.files import check_writable
from relground.model.bundle import Bundle
from relground.results import Decision, Extraction, Results
from relground.rules.store import Contents
from relground.schema import ClassifyRequest, ExtractRequest, parse, parse_json, refuse_too_many

_RULES = "stored-rules.json"
_HANDLER = "from relground.integrations.torchserve import Handler\n\nhandle = Handler()\n"
_contents = TypeAdapter(Contents)
_decisions, _extractions = TypeAdapter(Results[Decision]), TypeAdapter(Results[Extraction])


def export_archive(bundle: Bundle, contents: Contents, out: Path) -> None:
    """TorchServe knows the model by the name of `out`."""
    if out.suffix != ".mar":
        raise InvalidInput(f"{out} does not end in .mar; give a name like relground.mar", "--out")
    check_writable(out, [], "--out")
    with needing("torchserve"):
        import model_archiver
    with tempfile.TemporaryDirectory(prefix=".relground-", dir=out.absolute().parent) as name:
        scratch = Path(name)
        bundle.write(files := scratch / "files")
        (files / _RULES).write_bytes(_contents.dump_json(contents))
        (scratch / "relground_handler.py").write_text(_HANDLER)
        settings = model_archiver.ModelArchiverConfig(
            model_name=out.stem,
            version="1",
            handler=str(scratch / "relground_handler.py"),
            extra_files=str(files),
            export_path=name,
        )
        model_archiver.ModelArchiver.generate_model_archive(settings)
        (scratch / out.name).replace(out)


class Handler:
    """A body with `instances` is classified, and any other goes to `extract`."""

    def __call__(self, batch: list[dict[str, Any]] | None, context: Any) -> list[bytes] | None:
        if batch is None:  # TorchServe's call to load the model.
            folder = Path(context.system_properties["model_dir"])
            contents = _contents.validate_json((folder / _RULES).read_bytes())
            self._extractor = Extractor(folder).pinned(contents)
            self._extractor.serving = True
            return None
        answers = []
        for number, request in enumerate(batch):
            context.set_response_content_type(number, "application/json")
            try:
                answers.append(self._answer(request.get("body") or request.get("data") or b""))
            except RelgroundError as error:
                context.set_response_status(error.status, error.code, number)
                fault = {"code": error.code, "message": error.message, "field": error.field}
                answers.append(to_json({"error": fault}))
        return answers

    def _answer(self, body: Any) -> bytes:
        """TorchServe has parsed the body already if its type says JSON."""
        if isinstance(body, bytes | bytearray | str):
            body = parse_json(body)
        if isinstance(body, dict) and "instances" in body:
            pairs = parse(ClassifyRequest, body)
            refuse_too_many(pairs.instances, "instances")
            return _decisions.dump_json(self._extractor.classify(**dict(pairs)))
        texts = parse(ExtractRequest, body)
        refuse_too_many(texts.documents, "documents")
        return _extractions.dump_json(self._extractor.extract(**dict(texts)))
