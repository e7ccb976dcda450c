"""Set TEST_MAKE to try another release of GNU make."""

import os
import shlex
import shutil
import textwrap

import pytest

from harness import TESTS, need

OLD_INCLUDE = TESTS / "plugins/make/include-0.2.0.mk"


@pytest.fixture
def make(project):
    program = os.environ.get("TEST_MAKE") or need("make")
    project.include()

    def run(*words, **keywords):
        return project.run([program, *words], **keywords)

    run.program = program
    return run


def makefile(project, body, name="Makefile"):
    head = f"include single-flight.mk\nJOB = {shlex.join(project.job())}\n"
    (project.root / name).write_text(head + textwrap.dedent(body).replace("> ", "\t"))


def test_make_include_prints_the_include(project, make):
    printed = project.run(["single-flight", "make-include"]).out
    assert printed == (project.root / "single-flight.mk").read_text()


def test_the_whole_recipe_and_its_prerequisites_are_one_flight(project, make):
    body = """
        $(call single_flight,check,--reuse): deps
        > @echo $@ $(shell echo one)
        > @$(JOB)
        deps: ; @echo deps
        """
    makefile(project, body)
    for how in ("running", "reused"):
        caller = make()
        assert (caller.how, caller.out) == (how, "deps\ncheck one\nread one\ndone\n")
        assert caller.err.count("single-flight:") == 1


def test_without_the_tool_the_target_warns_and_runs(project, make):
    makefile(project, ".PHONY: check\n$(call single_flight,check,--reuse): ; @$(JOB)")
    project.write("input.txt", "broken")
    caller = make("check", env={"PATH": "/usr/bin:/bin"})
    assert "single-flight: not installed, so check runs unshared" in caller.err
    assert (caller.status, project.executions) == (2, 1)


@pytest.mark.parametrize(("flag", "status"), [("-n", 0), ("-kq", 1), ("-t", 0), ("--dry-run", 0)])
def test_flags_that_run_nothing_pass_straight_through(project, make, flag, status):
    makefile(project, ".PHONY: check\n$(call single_flight,check,--reuse): ; @$(JOB)")
    caller = make("--no-print-directory", flag, "check")
    assert (caller.status, caller.how, project.executions) == (status, None, 0)
    assert make("check").how == "running"


def test_what_counts_of_the_command_line(project, make):
    makefile(project, ".PHONY: check\n$(call single_flight,check,--reuse): ; @echo $(WORD)")
    assert make().how == "running"
    for words in (["-j4"], ["-j"], ["-l", "99"], ["-w"], ["-C", "."], ["-j2", "-l99"]):
        assert make(*words).how == "reused", words
    for words in (["-B"], ["-i"], ["-k"], ["-e"], ["-s"], ["WORD=nqt"], ["WORD=a -j4"]):
        assert make(*words).how == "running", words
    assert make("-j3", "WORD=nqt").out == "nqt\n"


def test_the_jobserver_reaches_the_inner_make(project, make):
    makefile(project, "$(call single_flight,check): a b\na b: ; @$(JOB)")
    project.hold()
    caller = project.start([make.program, "-j2"])
    project.started(2)
    project.release()
    assert caller.finish().status == 0
    assert "jobserver" not in caller.err


def test_a_file_target_is_its_own_output_and_its_dependents_stay_up_to_date(project, make):
    body = """
        final: app ; cp app final
        $(call single_flight,app,--reuse --exclude final): input.txt
        > @$(JOB) > app
        """
    makefile(project, body.replace(" > app", " >app"))
    assert "cp app final" in make().out
    again = make()
    assert (again.how, "cp" in again.out) == ("reused", False)
    (project.root / "app").unlink()
    assert make().how == "reused"
    assert (project.root / "app").read_text() == "read one\ndone\n"
    assert project.executions == 1


def test_a_phony_target_does_not_own_the_folder_of_its_name(project, make):
    makefile(
        project, "NAMES = test\n.PHONY: $(NAMES)\n$(call single_flight,test,--reuse): ; @$(JOB)"
    )
    project.write("test/a.py", "")
    make()
    project.commit()
    assert make().how == "reused"
    project.write("test/a.py", "edited")
    assert "running test: test/a.py changed" in make().err


def test_wrapped_targets_nest(project, make):
    body = """
        $(call single_flight,all): a b ; @echo all
        $(call single_flight,a b,--reuse): ; @echo $@
        """
    makefile(project, body)
    assert make().out == "a\nb\nall\n"
    assert make("b").how == "reused"


def test_flags_and_names_stay_text(project, make):
    project.write("a b/it's.c", "")
    flags = """--reuse --inputs "a b/*.{c,h}" --name "it's; `touch oops`" """
    makefile(project, f"$(call single_flight,check,{flags}): ; @echo ran")
    assert "running it's; `touch oops`:" in make().err
    project.write("other.txt", "")
    assert make().how == "reused"
    assert not (project.root / "oops").exists()


def test_every_makefile_of_the_command_line_reaches_the_inner_make(project, make):
    makefile(project, "WORD = first\n$(call single_flight,check): ; @echo $(WORD)", "my rules.mk")
    project.write("more.mk", "WORD = second")
    assert make("-f", "my rules.mk", "--file=more.mk").out == "second\n"


def test_an_include_saved_with_crlf_works(project, make):
    include = project.root / "single-flight.mk"
    include.write_bytes(include.read_bytes().replace(b"\n", b"\r\n"))
    makefile(project, "$(call single_flight,check,--reuse): ; @echo ran")
    assert [(c.how, c.out) for c in (make(), make())] == [("running", "ran\n"), ("reused", "ran\n")]


def test_a_bad_flag_names_the_file_the_target_and_the_spelling(project, make):
    makefile(project, "$(call single_flight,check,--resue): ; @$(JOB)")
    caller = make()
    assert "Makefile: check: unknown option --resue; did you mean --reuse?" in caller.err
    assert (caller.status, project.executions) == (2, 0)


def test_a_name_may_be_wrapped_on_several_lines(project, make):
    body = """
        $(call single_flight,check,--reuse): ; @echo $(WORD)
        $(call single_flight,check): WORD = own
        """
    makefile(project, body)
    for how in ("running", "reused"):
        caller = make()
        assert (caller.how, caller.out, caller.err.count("\n")) == (how, "own\n", 1)


def test_a_pattern_is_refused(project, make):
    makefile(project, "$(call single_flight,%.o): %.c ; @$(JOB)")
    assert "Makefile:3: *** single_flight: %.o is a pattern" in make().err


@pytest.mark.parametrize("rule", ["release-eu", "release-%"])
def test_a_pattern_specific_variable_is_inherited(project, make, rule):
    body = f"""
        release-%: MODE = release
        %ck: OWN = yes
        {rule}: check ; @:
        pack: check
        $(call single_flight,check,--reuse): ; @echo $(MODE) $(OWN)
        """
    makefile(project, body)
    assert make("-s", "pack").out == "yes\n"
    assert make("release-eu").out == "release yes\n"


@pytest.mark.parametrize("release", ["release", "$(call single_flight,release)"])
def test_a_target_specific_variable_is_inherited(project, make, release):
    body = f"""
        MODE = debug
        {release}: MODE = release
        {release}: between
        between: MODE += \\#$$x;#
        between: top
        other $(call single_flight,top): check
        check: OWN = yes
        $(call single_flight,check,--reuse): ; @echo '$(MODE) $(OWN)'
        """
    makefile(project, body)
    assert make("-s", "other", "release").out == "debug yes\n"
    assert make("-s").out == "release #$x;# yes\n"


def test_the_include_of_0_2_0_refuses_to_lose_a_variable(project, make):
    shutil.copy(OLD_INCLUDE, project.root / "single-flight.mk")
    makefile(project, "all: MODE = x\nall: check\n$(call single_flight,check): ; @echo $(MODE)")
    assert "check: all sets MODE = x for it" in make().err


SIBLINGS = """
    .PHONY: a b deps
    $(call single_flight,a,--reuse): deps ; @echo a
    $(call single_flight,b): deps ; @echo b
    deps: ; @echo deps; grep -q one input.txt
    """


def test_a_shared_prerequisite_runs_once(project, make):
    if "Make 3." in make("--version").out:
        pytest.skip("make 3.81 runs prerequisites inside each flight")
    makefile(project, textwrap.dedent(SIBLINGS) + "all: a b deps\n")
    for words in (["a", "b"], ["-j2", "a", "b"], ["-j3", "all"]):
        first, *rest = make(*words).out.split()
        assert (first, sorted(rest)) == ("deps", ["a", "b"])
    project.write("input.txt", "broken")
    failed = make("-k", "-j2", "a", "b")
    assert (failed.status, failed.out) == (2, "deps\n")


@pytest.mark.parametrize("env", [{"SINGLE_FLIGHT_DISABLE": "1"}, {"PATH": "/usr/bin:/bin"}])
def test_switched_off_or_missing_it_leaves_a_plain_makefile(project, make, env):
    makefile(project, textwrap.dedent(SIBLINGS) + "all: X = 1\nall: a b\n")
    caller = make("all", env=env)
    assert (caller.status, caller.out, caller.err) == (0, "deps\na\nb\n", "")


@pytest.mark.parametrize("include", ["current", "0.2.0"])
def test_inputs_do_not_hide_a_prerequisites_verdict(project, make, include):
    if include == "0.2.0":
        shutil.copy(OLD_INCLUDE, project.root / "single-flight.mk")
    makefile(project, SIBLINGS.replace("--reuse", "--reuse --inputs=Makefile"))
    calls = [make("a"), make("a")]
    assert [(c.how, c.out) for c in calls] == [("running", "deps\na\n"), ("reused", "deps\na\n")]
    project.write("input.txt", "broken")
    assert make("a").status == 2


def test_a_file_target_follows_prerequisites_that_ran_before_its_flight(project, make):
    body = """
        all: forced ordered ; @:
        $(call single_flight,forced): deps ; @echo forced; touch $@
        $(call single_flight,ordered): input.txt | deps ; @echo $<; touch $@
        deps: ; @echo deps
        """
    makefile(project, body)
    assert [make("-s").out, make("-s").out] == ["deps\nforced\ninput.txt\n", "deps\nforced\n"]


def test_a_prerequisite_on_a_plain_line_runs_once(project, make):
    makefile(project, "$(call single_flight,check): ; @echo check\ncheck: deps\ndeps: ; @echo deps")
    assert make("check").out == "deps\ncheck\n"


def test_the_makefile_sees_its_own_list_and_goals(project, make):
    body = """
        MAKEFLAGS += --warn-undefined-variables
        export
        all: check
        $(call single_flight,check,--reuse): ; @echo $(MAKEFILE_LIST) $(MAKECMDGOALS)
        """
    makefile(project, body)
    for goal in ("check", "all"):
        caller = make(goal)
        assert caller.out == f"Makefile {goal}\n"
        assert "single_flight" not in caller.err
