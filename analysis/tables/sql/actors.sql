-- Each process, with its parent, in words.
SELECT p.process, p.exe, p.pid, p.argv, p.ppid, parent.exe AS parent_exe,
       coalesce(p.ppid = 1 OR parent.ppid = 1, false) AS by_init,
       concat(who(p.exe, p.pid), CASE WHEN p.ppid > 0 THEN concat(
           ', a child of ',
           CASE WHEN parent.comm <> left(parse_filename(parent.exe), 15) THEN parent.comm || ' in ' END,
           who(parent.exe, p.ppid), ','
       ) END) AS actor
FROM processes p LEFT JOIN processes parent ON parent.process = p.parent
