-- What a store of format 1 holds. Every later release must read it whole, so it never changes.
INSERT INTO profile VALUES (1, '{"chat":{"id":"local:1","title":"标题","kind":"local","busy":false,"lastActivity":5,"folders":["/project"]},"open":true,"callers":true,"pin":{"name":"nightly","verifier":"ab"},"decisions":{"ci":true,"spam":false}}');
INSERT INTO messages VALUES
    (1, 'ci', 'a', 'CI', 'held', 'build', 10, 20, zeroblob(16), 5, 9, 3, 'held',
     '[{"path":{"path":"/project/f","directory":false}},{"image":{"mimeType":"image/png","data":"AA=="}},{"text":{"name":"n","text":"t","terminal":true}}]'),
    (2, 'ci', 'b', 'CI', 'flying', NULL, 11, NULL, zeroblob(16), 6, 6, 0, 'flying', NULL),
    (3, 'new', 'c', 'new', 'doubt', NULL, 12, NULL, zeroblob(16), 5, 5, 0, 'doubt', NULL);
INSERT INTO places VALUES (2, 1, '0123456789abcdef', NULL), (3, 0, NULL, 'uncertain');
INSERT INTO receipts VALUES ('ci', 'done', zeroblob(16), 0, 1, 13);
PRAGMA user_version = 1;
