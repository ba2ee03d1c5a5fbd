"""The Python tool: a process that runs one piece of code after another, and keeps the variables."""

import _ast
import _signal  # type: ignore[import-not-found]
import builtins
import marshal
import os
import sys

from . import client, extend_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, NoReturn

Module = type(sys)


class Channel:
    """Between supervisor and interpreter. Whatever the agent does to it, the first never blocks."""

    def __init__(self) -> None:
        self.code = os.memfd_create("code")
        self.bell = os.eventfd(0)
        self.replies, self.reply = os.pipe()
        self.ends = (self.code, self.bell, self.reply)
        self._token = b""

    def send(self, code: str) -> None:
        self._token = os.urandom(8)
        os.pwrite(self.code, marshal.dumps((self._token, code)), 0)
        os.eventfd_write(self.bell, 1)

    def verdict(self) -> bool | None:
        """Whether the code ran through, or None if something else was written."""
        reply = os.read(self.replies, 64)
        return {self._token + b"\1": True, self._token + b"\0": False}.get(reply)

    def close(self) -> None:
        for handle in (*self.ends, self.replies):
            os.close(handle)


def serve(channel: Channel, imports: bool) -> None:
    _signal.signal(_signal.SIGINT, _signal.default_int_handler)
    extend_path()
    session, pid = Session(imports), os.getpid()
    while os.eventfd_read(channel.bell):
        token, code = marshal.loads(os.pread(channel.code, os.fstat(channel.code).st_size, 0))
        succeeded = session.run(code)
        _signal.alarm(0)  # One left running would ring between calls.
        if os.getpid() != pid:  # A fork of the agent's has reached the end of the code.
            os._exit(not succeeded)
        os.write(channel.reply, token + bytes([succeeded]))


def _no_import(*_: object, **__: object) -> "NoReturn":
    raise ImportError("import is not allowed here; load your files with load_python(path)")


class Session:
    def __init__(self, imports: bool) -> None:
        vars(builtins).update(exit=sys.exit, quit=sys.exit)
        self._builtins = vars(builtins) if imports else {**vars(builtins), "__import__": _no_import}
        self._sources: dict[str, str] = {}
        self._main = sys.modules["__main__"] = self._module("__main__")

    def run(self, code: str) -> bool:
        name = f"<call {len(self._sources) + 1}>"
        self._sources[name] = code
        try:
            _forget_listings()
            self._execute(code, name)
        except SystemExit as error:
            if not isinstance(error.code, int | None):
                print(error.code, file=sys.__stderr__)
            return not error.code
        except BaseException as error:
            self._report(error)
            return False
        return True

    def load_python(self, path: str) -> "ModuleType":
        """Run a file, add its public names to the caller's globals, and return it as a module."""
        path = os.fspath(path)
        stem = os.path.splitext(os.path.basename(path))[0]
        # Dataclasses and pickle look a module up by name, which must not hide a real module.
        module = sys.modules[f"loaded_{stem}"] = self._module(f"loaded_{stem}")
        module.__file__ = path
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec")
        exec(code, vars(module))
        public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
        sys._getframe(1).f_globals.update(public)
        return module

    def _module(self, name: str) -> "ModuleType":
        module = Module(name)
        vars(module).update(
            __builtins__=self._builtins, game=client.game, load_python=self.load_python
        )
        return module

    def _execute(self, code: str, name: str) -> None:
        tree: Any = compile(code, name, "exec", _ast.PyCF_ONLY_AST)
        last = None
        if tree.body and isinstance(tree.body[-1], _ast.Expr):
            last = compile(_ast.Expression(tree.body.pop().value), name, "eval")
        exec(compile(tree, name, "exec"), vars(self._main))
        if last and (value := eval(last, vars(self._main))) is not None:
            print(repr(value))

    def _report(self, error: BaseException) -> None:
        import linecache
        import traceback

        for name, code in self._sources.items():
            linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
        report = traceback.TracebackException.from_exception(error)
        parts = [report]
        for part in parts:
            part.stack[:] = [each for each in part.stack if each.filename != f"<{__package__}>"]
            parts += filter(None, (part.__cause__, part.__context__))
        print("".join(report.format()), end="", file=sys.__stderr__)


def _forget_listings() -> None:
    """A file written a moment ago by another call must be importable."""
    for path, finder in list(sys.path_importer_cache.items()):
        if finder is None:
            del sys.path_importer_cache[path]
        elif hasattr(finder, "invalidate_caches") and not path.startswith(sys.base_prefix):
            finder.invalidate_caches()
