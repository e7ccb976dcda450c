"""A verdict covers its caller's edits, and a result is stored only if nothing changed."""

import sys


def test_five_editors_share_one_further_flight(project, interface):
    call = project.task(interface, reuse=True)
    project.hold()
    first = project.start(call).says("read one")
    editors = []
    for number in range(5):
        project.write("input.txt", f"broken {number}")
        editors.append(project.start(call).says("waiting for task check"))
    project.release()
    assert first.finish().status == 0
    assert "not stored: input.txt changed during the flight" in first.err
    for editor in editors:
        assert "cannot join the running check: input.txt changed" in editor.finish().err
        assert editor.out == "read broken 4\ndone\n"
        assert editor.status != 0
    assert project.executions == 2


def test_an_edit_made_and_undone_during_the_flight_is_not_stored(project, interface):
    call = project.task(interface, reuse=True)
    project.hold()
    first = project.start(call).says("read one")
    project.write("input.txt", "two")
    project.write("input.txt", "one")
    project.release()
    assert "not stored: input.txt changed during the flight" in first.finish().err
    assert project.run(call).how == "running"
    assert project.run(call).how == "reused"


def test_a_leader_that_loaded_old_code_answers_only_for_itself(project):
    project.write("rules.py", "LIMIT = 1")
    project.write(
        "check.py",
        f"""
        import subprocess, sys
        import rules
        from single_flight import single_flight

        @single_flight(reuse=True)
        def check():
            print("limit", rules.LIMIT)

        subprocess.call({project.job()!r}, stdout=subprocess.DEVNULL)
        check()
        """,
    )
    project.hold()
    old = project.start([sys.executable, "check.py"])
    project.started()
    project.write("rules.py", "LIMIT = 200")
    project.release()
    assert old.finish().out == "limit 1\n"
    assert "rules.py was edited after this process had loaded it" in old.err
    assert project.run([sys.executable, "check.py"]).out == "limit 200\n"


def test_a_loaded_package_that_is_linked_elsewhere_is_not_old_code(project):
    module = project.write("env/site-packages/rules.py", "")
    project.write("env/pyvenv.cfg", "")
    body = f"""
        import os, sys
        sys.path.append({str(module.parent)!r})
        import rules
        from single_flight import single_flight
        os.link(rules.__file__, sys.argv[1])
        single_flight(lambda: 0, reuse=True)()
        """
    project.write("check.py", body)
    calls = [[sys.executable, "check.py", project.folder / name] for name in "ab"]
    assert [project.run(call).how for call in calls] == ["running", "reused"]


def test_a_loaded_package_that_is_upgraded_is_old_code(project):
    module = project.write("env/site-packages/rules.py", "")
    project.write("env/pyvenv.cfg", "")
    project.write("newer.py", "")
    body = f"""
        import os, sys
        sys.path.append({str(module.parent)!r})
        import rules
        from single_flight import single_flight
        os.replace("newer.py", rules.__file__)
        os.mkdir({str(module.parent / "rules-2.dist-info")!r})
        single_flight(lambda: 0, reuse=True)()
        """
    project.write("check.py", body)
    assert "rules.py was edited after" in project.run([sys.executable, "check.py"]).err
