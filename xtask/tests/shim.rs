//! A test that passes on Bochs means something only if one that goes wrong there fails.

mod emulated {
    use xshell::{Shell, cmd};
    use xtask::Gaps;
    use xtask::machine::Machine;

    #[test]
    fn bochs_reports_output_statuses_and_faults() -> anyhow::Result<()> {
        let tools = Machine::named("tigerlake")?.set_up();
        let Some(runner) = Gaps::default().allow("the test of the shim", tools)? else {
            return Ok(());
        };
        let sh = Shell::new()?;
        let dir = sh.create_temp_dir()?;
        let program = dir.path().join("faults");
        cmd!(sh, "cc -Wall -Wextra -Werror -static-pie tests/faults.c -o {program}").run()?;

        let failure = |arguments| runner.run(&program, arguments).unwrap_err().to_string();
        assert_eq!(runner.run(&program, &["inside"])?, "read 0\n");
        assert!(failure(&[]).ends_with("exit status: 3"));
        assert!(failure(&["outside"]).contains("no access to 0x"));
        Ok(())
    }
}
