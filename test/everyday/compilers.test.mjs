// cargo, Go and Maven, in projects that the user built outside.
import assert from 'node:assert/strict';
import { writeFiles } from './support/files.mjs';
import { pom } from './support/registry.mjs';
import { job, SECRET } from './support/user.mjs';

async function rustProject({ home, project, registry, outside }) {
  registry.add.crate('first');
  registry.add.crate('second');
  writeFiles(home, {
    '.cargo/config.toml': `[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "sparse+${registry.url}/cargo/"\n`,
    '.cargo/credentials.toml': `[registry]\ntoken = "${SECRET}"\n`,
  });
  writeFiles(project, {
    'Cargo.toml':
      '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nfirst = "1"\n',
    'src/main.rs': 'fn main() { println!("{}", first::NAME); }\n',
  });
  await outside('cargo build');
}

job("cargo builds from the user's cache, and the user goes on", ['cargo'], async (user) => {
  await rustProject(user);
  user.registry.stop();
  const inside = await user.inside(`sed -i 's/{}/new {}/' src/main.rs; cargo run --offline 2>&1`);
  const outside = await user.outside('cargo run --offline 2>&1');
  for (const output of [inside, outside]) {
    assert.match(output, /^new first$/m);
    // cargo builds a dependency again if its sources are at another path, as they are with no mount.
    if (user.type === 'bubblewrap') assert.doesNotMatch(output, /Compiling first/);
  }
  await user.assertSecretIsHidden();
});

job('cargo installs a program for later commands', ['cargo'], async (user) => {
  await rustProject(user);
  await user.inside('cargo install --debug second', user.online);
  assert.equal(await user.inside('second'), 'second\n');
});

async function goProject({ home, project, registry, outside }) {
  registry.add.go('first', { 'roots.pem': 'certificate\n', '.env': 'A=1\n' });
  writeFiles(home, { '.config/go/env': `GOPROXY=${registry.url}/go\nGOSUMDB=off\n` });
  writeFiles(project, {
    'go.mod': 'module example.test/app\ngo 1.21\n',
    'main.go': 'package main\nimport "example.test/first"\nfunc main() { println(first.Name) }\n',
  });
  await outside('go mod tidy');
  registry.stop();
}

job("Go builds from the user's modules, and installs for later commands", ['go'], async (user) => {
  await goProject(user);
  assert.equal(await user.inside('go run . 2>&1'), 'first\n');
  await user.inside('go install .');
  assert.equal(await user.inside('app 2>&1'), 'first\n');
  assert.match(await user.outside('go mod verify'), /all modules verified/);
});

job('Go vendors a module that has a .pem and a .env', ['go'], async (user) => {
  await goProject(user);
  await user.inside('go mod vendor');
  const vendored = 'go list -deps . >/dev/null; cd vendor/example.test/first; cat roots.pem .env';
  assert.equal(await user.outside(vendored), 'certificate\nA=1\n');
});

const childOf = (parent) =>
  pom(
    'app',
    `<parent><groupId>test</groupId><artifactId>${parent}</artifactId><version>1</version><relativePath/></parent>`,
  );

job("Maven uses the user's repository and mirror, and the user goes on", ['mvn'], async (user) => {
  const { home, project, registry } = user;
  registry.add.maven('first');
  registry.add.maven('second');
  writeFiles(home, {
    '.m2/settings.xml': `<?xml version="1.0" encoding="UTF-8"?>
<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
  <!-- The password is ${SECRET}. -->
  <servers><server><id>own</id><username>li</username><password>${SECRET}</password></server></servers>
  <mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>${registry.url}/maven</url></mirror></mirrors>
</settings>`,
  });
  writeFiles(project, { 'pom.xml': childOf('first'), 'new.xml': childOf('second') });
  // Java takes the home folder from the account, and this user has none.
  user.env.MAVEN_OPTS = `-Duser.home=${home}`;
  await user.outside('mvn -B validate');
  await user.inside('mvn -B -f new.xml validate', user.online);
  registry.stop();
  await user.inside('mvn -B --offline validate');
  await user.outside('mvn -B --offline validate');
  await user.assertSecretIsHidden();
});
