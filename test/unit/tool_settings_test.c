#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "toolconfig/credentials.h"
#include "toolconfig/settings.h"

static void expect_url(const char *value, const char *clean) {
  qs_arena arena = {0};
  assert_string_equal(qs_without_credentials(&arena, value), clean ? clean : value);
  qs_arena_free(&arena);
}

static void expect(const char *format, const char *text, const char *copy) {
  qs_arena arena = {0};
  assert_string_equal(qs_settings_without_credentials(&arena, format, text), copy);
  assert_string_equal(qs_settings_without_credentials(&arena, format, copy), copy);
  qs_arena_free(&arena);
}

static void keeps_urls_that_have_no_credentials(void **state) {
  (void)state;
  expect_url("", NULL);
  expect_url("https://a.test:8443/@scope/pkg@1/", NULL);
  expect_url("sparse+http://[::1]:80/index/", NULL);
  expect_url("https://a.test,https://b.test:81|c.test/go,direct", NULL);
  expect_url("file:///srv/wheels@2", NULL);
  expect_url("sum.test+033de0ae+Ac4z/x https://a.test/sumdb", NULL);
}

static void removes_user_names_and_odd_passwords(void **state) {
  (void)state;
  expect_url("https://token@a.test", "https://a.test");
  expect_url("https://li@corp.test:p@ss@a.test/x", "https://a.test/x");
  expect_url("https://li:a,b|c d#e?f;@a.test/x", "https://a.test/x");
  expect_url("https://li:ab/cd@a.test/x", "https://a.test/x");
  expect_url("li:secret@a.test/go,direct", "a.test/go,direct");
}

static void cleans_every_url_of_a_list(void **state) {
  (void)state;
  expect_url("https://a.test,https://u:p@b.test|http://t@c.test/ direct",
             "https://a.test,https://b.test|http://c.test/ direct");
  expect_url("https://a.test/x,u:p@b.test", "https://a.test/x,b.test");
  expect_url("https://a.test/https://u:p@b.test/", "https://a.test/https://b.test/");
}

static void removes_queries_whatever_they_hold(void **state) {
  (void)state;
  expect_url("https://a.test/x?token=a,b,direct", "https://a.test/x,direct");
  expect_url("https://a.test?t=1 https://b.test/#t", "https://a.test https://b.test/");
  expect_url("https://a.test/?to=https://b.test/&token=1", "https://a.test/");
  expect_url("https://a.test?token=a@secret", "https://");
}

static void expect_kept(const char *format, const char *text) {
  expect(format, text, text);
}

static void tells_secret_names_from_others(void **state) {
  (void)state;
  static const char *const secret[] = {
      "_authToken",  "_auth",  "npmAuthIdent",     "AWS_ACCESS_KEY_ID",
      "otp",         "GOAUTH", "signing.password", "NPMTOKEN",
      "client-cert", "gpr.key"};
  static const char *const other[] = {
      "init-author-name", "keyring-provider", "cache-keys", "path", "user",
      "cafile",           "GOPRIVATE",        "bypass"};
  for (size_t i = 0; i < sizeof secret / sizeof *secret; i++)
    assert_true(qs_is_secret_name(secret[i]));
  for (size_t i = 0; i < sizeof other / sizeof *other; i++)
    assert_false(qs_is_secret_name(other[i]));
}

static void npm_keeps_all_but_credentials(void **state) {
  (void)state;
  expect_kept(
      "npmrc",
      "ignore-scripts=true\nlegacy-peer-deps\n@auth:registry=https://b.test/\n"
      "init-author-email=li@a.test\nomit[]=dev\nhoist-pattern[]=@types/*\nmessage=\"a; b?\"\n");
  expect("npmrc",
         "registry=https://u:p@a.test/\n//a.test/:_authToken=${T}\n//a.test/:email=a\n_auth=s\n"
         "@my:_password=s\n; token s\nnpm_S3cr3t\nhttps-proxy=http://p\ncache=/c\nstore-dir=/s\n",
         "registry=https://a.test/\n");
}

static void npm_reads_files_as_people_write_them(void **state) {
  (void)state;
  expect("npmrc", "\xef\xbb\xbf registry = \"https://a.test/\" \r\n",
         "registry = \"https://a.test/\"\n");
  expect("npmrc", "disturl=https://a.test ; ask li@corp.test", "disturl=https://a.test\n");
  expect("npmrc", "disturl=https://u:p;w@a.test/;note", "disturl=https://a.test/\n");
  expect("npmrc", "a=\"open\nb=1\nc=\"x\"\n", "b=1\nc=\"x\"\n");
}

static void a_secret_of_several_lines_goes_whole(void **state) {
  (void)state;
  expect("npmrc", "key=\"-----BEGIN\nabc=\n-----END\"\na=1", "a=1\n");
  expect("npmrc", "key=-----BEGIN X-----\nabc=\n-----END X-----\na=1", "a=1\n");
  expect("toml", "token = \"\"\"\nb = 1\n\"\"\"\nsecrets = [\n 'x', # ]\n]\na = 1", "a = 1\n");
  expect("yaml", "npmAuthToken: >-\n  b: 1\n\n  c\npassword:\n- x\na: 1", "a: 1\n");
  expect("ini", "[global]\npassword = x\n  b = 1\na = 1", "[global]\na = 1\n");
  expect("properties", "password=x\\\r\n  b=1\r\na=1\\\n  2", "a=12\n");
}

static void a_variable_stays_only_if_it_will_have_a_value(void **state) {
  (void)state;
  expect("npmrc", "registry=https://${TOKEN}@a.test/", "registry=https://a.test/\n");
  expect("npmrc", "registry=https://a.test/${TOKEN}/\ndisturl=${URL}\n${A}_mirror=b", "");
  expect_kept("npmrc", "cafile=${HOME}/ca.pem\ntag=${TAG?}\n");
  expect_kept("yaml", "npmRegistryServer: \"${R:-https://a.test}\"\n");
}

static void yarn_1_keeps_its_registries(void **state) {
  (void)state;
  expect("yarnrc",
         "# note\nregistry \"https://u:p@a.test\"\n\"@my:registry\" \"https://b.test\"\n"
         "\"//a.test/:_authToken\" s\n--install.cache-folder /c\n--ignore-scripts true\nenv:\n  "
         "A_TOKEN s\n  B c\n",
         "registry \"https://a.test\"\n\"@my:registry\" \"https://b.test\"\n--ignore-scripts "
         "true\nenv:\n  B c\n");
}

static void yaml_keeps_its_shape_and_no_empty_key(void **state) {
  (void)state;
  expect("yaml",
         "---\nenableScripts: false # s\nnpmScopes:\n  auth:\n    npmAuthToken: s\n    "
         "npmRegistryServer: https://u:p@a.test\n"
         "npmRegistries:\n  //a.test:\n    npmAlwaysAuth: true\nglobalFolder: /g\nb: "
         "{npmAuthIdent: 's''', c: [1, 2]}\n",
         "enableScripts: false\nnpmScopes:\n  auth:\n    npmRegistryServer: https://a.test\nb: {c: "
         "[1, 2]}\n");
  expect("yaml",
         "channels:\n- https://a.test/t/s/main\n- b\nlist:\n  - token: s\n    a: 1\n  - token: "
         "s\nc: *alias\n",
         "channels:\n- https://a.test/main\n- b\nlist:\n  - a: 1\n");
  expect_kept("yaml", "a: |\n  one\n\n  two\nb:\n  - c: 1\n    d: 2\n");
}

static void toml_keeps_tables_of_every_kind(void **state) {
  (void)state;
  expect_kept("toml", "[source.crates-io]\nreplace-with = "
                      "'token-mirror'\n[source.token-mirror]\ndirectory = \"/v\"\n"
                      "[build]\ntarget-dir = \"out\"\njobs = 2\n[alias]\nb = [\"build\", "
                      "\"-r\"]\n[target.'cfg(unix)']\n"
                      "[[index]]\nurl = \"ssh://git@a.test/i\"\ndefault = true\n");
  expect("toml",
         "cache-dir = '/c'\nregistry.token = 's'\n[env]\nAPI_KEY = { value = 's' }\nDB = "
         "\"pg://u:p@a.test/d\" # s\n"
         "H = { value = 'Bearer s', force = true }\n[env.MY_SECRET]\nvalue = "
         "'s'\n[build]\ntarget-dir = '/t'\n[http]\nproxy = 'p'\n"
         "[alias]\np = ['publish', '--token', 's']\nwhat is this\n[broken\na = 1",
         "[env]\nDB = \"pg://a.test/d\"\n[build]\n[http]\n[alias]\n");
  expect("toml",
         "[install]\nglobalDir = '/g'\nregistry = { token = \"s,}\", url = \"https://a.test\", "
         "username = 'u' }\n[install.cache]\ndir = '/c'\ndisable = true",
         "[install]\nregistry = {url = \"https://a.test\"}\n[install.cache]\ndisable = true\n");
}

static void pip_keeps_each_line_of_a_value(void **state) {
  (void)state;
  expect("ini",
         "a = 1\n[global]\r\nIndex_URL: https://u:p@a.test/simple\r\nproxy = http://x\r\ncache-dir "
         "= /c\n"
         "extra-index-url =\n  https://t@a.test\n\n# note\n\thttps://b.test?t=1\n[install]\nuser = "
         "true",
         "[global]\nIndex_URL: https://a.test/simple\nextra-index-url =\n  https://a.test\n "
         "https://b.test\n[install]\nuser = true\n");
}

static void a_value_can_show_a_secret_that_its_key_does_not(void **state) {
  (void)state;
  expect("toml", "a = 'ghp_1'\nb = ['Authorization: s']\nc = '--password s'\nd = 'auth.test:80'",
         "d = 'auth.test:80'\n");
}

static void go_keeps_proxies_flags_and_patterns(void **state) {
  (void)state;
  expect("env",
         "GOPROXY=u:p@a.test,direct\r\nGOFLAGS=-mod=mod\r\nGOAUTH=s\r\nGOPATH=/"
         "g\nGONOPROXY=*.corp.test,git?.test\r\n#GOSUMDB=off",
         "GOPROXY=a.test,direct\nGOFLAGS=-mod=mod\nGONOPROXY=*.corp.test,git?.test\n");
}

static void gradle_keeps_its_options(void **state) {
  (void)state;
  expect("properties",
         "org.gradle.jvmargs=-Xmx2g\n! s\nrepo : https\\://u\\:p@a.test\nnexusPassword "
         "s\nsystemProp.http.proxyHost=p\nargs=-Dmy.token=s",
         "org.gradle.jvmargs=-Xmx2g\nrepo : https://a.test\n");
}

static void a_property_that_the_user_named_goes_if_in_doubt(void **state) {
  (void)state;
  expect("properties",
         "systemProp.sonar.login=s\nnexusPsw=s\ndbpass=s\nslackWebhook=https://a.test/s\n"
         "RELEASE_KEYPWD=s\nsigningkey=s\nmaps=AIzaSyA12abcdefghijklmnop\n",
         "");
  expect_kept("properties", "org.gradle.jvmargs=-XX:G1MixedGCLiveThresholdPercent=85\n"
                            "org.gradle.java.home=/nix/store/0a1b2c3d4e5f6g7h8i9j0k1l-jdk\n"
                            "nexusUrl=https://a.test/repository/maven-public\n");
  expect("toml",
         "[env]\nAI = 'sk-abcdefghij0123456789'\nB = {value = 'abcdefghij0123456789'}\n"
         "DBPASS = {value = 's'}\nCC = 'clang'\n[source.a]\nrev = 'abcdefghij0123456789'\n",
         "[env]\nCC = 'clang'\n[source.a]\nrev = 'abcdefghij0123456789'\n");
  expect("xml",
         "<properties><sonar.login>s</sonar.login><db>jdbc:oracle:thin:u/s@db</db><a>b</a>"
         "</properties>",
         "<properties>\n<a>b</a>\n</properties>\n");
}

static void maven_keeps_mirrors_and_profiles(void **state) {
  (void)state;
  expect(
      "xml",
      "<?xml version=\"1.0\"?><!-- s --><settings xmlns=\"x\"><localRepository>/r</localRepository>"
      "<servers><server><id>a</id></server></servers><proxies><proxy/></proxies><mirror><url>\r\n "
      "https://u:<![CDATA[<p]]>@a.test?a&amp;b</url></mirror>"
      "<properties><gpg.passphrase>s</gpg.passphrase><a>b &amp; c</a></properties></settings>",
      "<?xml "
      "version=\"1.0\"?>\n<settings>\n<mirror>\n<url>https://a.test</url>\n</"
      "mirror>\n<properties>\n<a>b &amp; c</a>\n</properties>\n</settings>\n");
  expect("xml", "<settings><offline>true</offline><servers><server>s",
         "<settings>\n<offline>true</offline>\n</settings>\n");
}

static void finds_the_value_of_a_top_level_key(void **state) {
  (void)state;
  qs_arena arena = {0};
  assert_string_equal(qs_setting_value(&arena, "npmrc",
                                       "cache=/a\r\ncache = \"/b c\" ; d\r\n[s]\ncache=/e",
                                       "cache"),
                      "/b c");
  assert_string_equal(qs_setting_value(&arena, "env", "GOMODCACHE=/a #b\n", "GOMODCACHE"), "/a #b");
  assert_string_equal(qs_setting_value(&arena, "xml",
                                       "<s><localRepository> /a&amp;b </localRepository></s>",
                                       "localRepository"),
                      "/a&b");
  assert_null(qs_setting_value(&arena, "xml", "<s><!-- <a>1</a> --><b><a>2</a></b></s>", "a"));
  assert_null(qs_setting_value(&arena, "npmrc", ";cache=/a", "cache"));
  qs_arena_free(&arena);
}

static void a_megabyte_of_nonsense_gives_a_copy_of_bounded_size(void **state) {
  (void)state;
  static const char *const formats[] = {"npmrc", "yarnrc", "yaml",       "toml",
                                        "ini",   "env",    "properties", "xml"};
  static const char *const pieces[] = {"[",   "{a=",  "- ",  "a.", "a=\"\n",
                                       "<a>", "${a-", "://", " ",  "\\\n"};
  for (size_t i = 0; i < sizeof pieces / sizeof *pieces; i++) {
    qs_buffer text = {0};
    qs_buffer_add_text(&text, i % 2 ? "a=" : "a:\n ");
    while (text.length < 1 << 20) qs_buffer_add_text(&text, pieces[i]);
    for (size_t j = 0; j < sizeof formats / sizeof *formats; j++) {
      qs_arena arena = {0};
      assert_true(strlen(qs_settings_without_credentials(&arena, formats[j], text.data)) <
                  2 * text.length);
      qs_arena_free(&arena);
    }
    qs_buffer_free(&text);
  }
}

static void an_unknown_format_gives_nothing(void **state) {
  (void)state;
  expect("other", "registry=https://a.test", "");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(keeps_urls_that_have_no_credentials),
      cmocka_unit_test(removes_user_names_and_odd_passwords),
      cmocka_unit_test(cleans_every_url_of_a_list),
      cmocka_unit_test(removes_queries_whatever_they_hold),
      cmocka_unit_test(tells_secret_names_from_others),
      cmocka_unit_test(npm_keeps_all_but_credentials),
      cmocka_unit_test(npm_reads_files_as_people_write_them),
      cmocka_unit_test(a_secret_of_several_lines_goes_whole),
      cmocka_unit_test(a_variable_stays_only_if_it_will_have_a_value),
      cmocka_unit_test(yarn_1_keeps_its_registries),
      cmocka_unit_test(yaml_keeps_its_shape_and_no_empty_key),
      cmocka_unit_test(toml_keeps_tables_of_every_kind),
      cmocka_unit_test(pip_keeps_each_line_of_a_value),
      cmocka_unit_test(a_value_can_show_a_secret_that_its_key_does_not),
      cmocka_unit_test(go_keeps_proxies_flags_and_patterns),
      cmocka_unit_test(gradle_keeps_its_options),
      cmocka_unit_test(a_property_that_the_user_named_goes_if_in_doubt),
      cmocka_unit_test(maven_keeps_mirrors_and_profiles),
      cmocka_unit_test(finds_the_value_of_a_top_level_key),
      cmocka_unit_test(a_megabyte_of_nonsense_gives_a_copy_of_bounded_size),
      cmocka_unit_test(an_unknown_format_gives_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
