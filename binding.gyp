{
  'variables': {
    # Command expansions run a script of config/build/; docs/building.md has the folder table.
    'query': 'node config/build/gyp-query.mjs',
  },
  'target_defaults': {
    'include_dirs': ['native'],
    'cflags!': ['-O3', '-Wno-unused-parameter'],
    'cflags': [
      '-O2', '-fPIC', '-fvisibility=hidden', '-ffunction-sections', '-fdata-sections',
      '-fstack-protector-strong', '-fstack-clash-protection',
      '-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2',
      '-Wall', '-Wextra', '-Wformat-security', '<!@(<(query) werror)',
      '-isystem', '../deps/cjson',
    ],
    'cflags_c': ['-std=c11'],
    'cflags_cc': ['-fvisibility-inlines-hidden'],
    # -rdynamic would keep every function alive, and breaks a static executable.
    'ldflags!': ['-rdynamic'],
    'ldflags': ['-Wl,--gc-sections,--as-needed,-z,relro,-z,now,-z,noexecstack'],
    'xcode_settings': {
      'MACOSX_DEPLOYMENT_TARGET': '11.0',
      'GCC_C_LANGUAGE_STANDARD': 'c11',
      'GCC_SYMBOLS_PRIVATE_EXTERN': 'YES',
      'DEAD_CODE_STRIPPING': 'YES',
    },
    'msvs_settings': {
      'VCCLCompilerTool': {
        # Node names its C++ standard in a way that also reaches C files, where MSVC refuses it.
        'AdditionalOptions!': ['-std:c++17', '-std:c++20', '/std:c++17', '/std:c++20'],
        'AdditionalOptions': ['/utf-8'],
        'LanguageStandard': 'stdcpp20',
        'LanguageStandard_C': 'stdc11',
      },
    },
    'configurations': {
      'Release': {
        'cflags!': ['-O3'],
        # Node 26 passes on the options of the Clang that built it, and MSVC's linker stops at them.
        'msvs_settings': {
          'VCCLCompilerTool': {'AdditionalOptions/': [['exclude', 'flto']]},
          'VCLibrarianTool': {'AdditionalOptions/': [['exclude', 'flto']]},
          'VCLinkerTool': {'AdditionalOptions/': [['exclude', 'flto|lldltojobs']]},
        },
      },
    },
    'conditions': [
      ['OS=="linux"', {'defines': ['_GNU_SOURCE']}],
      ['OS=="mac"', {'defines': ['_DARWIN_C_SOURCE']}],
      ['OS=="win"', {
        'defines': [
          '_WIN32_WINNT=0x0A00', 'NTDDI_VERSION=0x0A000006', 'WIN32_LEAN_AND_MEAN', 'NOMINMAX',
          '_CRT_SECURE_NO_WARNINGS', 'CJSON_HIDE_SYMBOLS',
        ],
        'libraries': ['<!@(<(query) windows-libraries)'],
      }],
      ['OS!="linux"', {'include_dirs': ['deps/cjson', 'deps/sqlite']}],
    ],
  },
  'targets': [
    {
      'target_name': 'cjson',
      'type': 'static_library',
      'sources': ['deps/cjson/cJSON.c'],
      'cflags': ['-w'],
    },
    {
      'target_name': 'sqlite',
      'type': 'static_library',
      'sources': ['deps/sqlite/sqlite3.c'],
      # -O2 takes many times as long to compile, and the store waits for the disk, not the CPU.
      'cflags!': ['-O2'],
      'cflags': ['-Og', '-w'],
      'defines': [
        'SQLITE_DEFAULT_FILE_PERMISSIONS=0600', 'SQLITE_THREADSAFE=2', 'SQLITE_TEMP_STORE=3',
        'SQLITE_DEFAULT_MEMSTATUS=0', 'SQLITE_DQS=0', 'SQLITE_TRUSTED_SCHEMA=0',
        'SQLITE_OMIT_DEPRECATED', 'SQLITE_OMIT_JSON', 'SQLITE_OMIT_LOAD_EXTENSION',
        'SQLITE_OMIT_SHARED_CACHE',
      ],
    },
    {
      'target_name': 'common',
      'type': 'static_library',
      'sources': ['<!@(<(query) sources common)'],
      'dependencies': ['cjson'],
    },
    {
      'target_name': 'qiming_sandbox',
      'sources': ['<!@(<(query) sources addon)'],
      'dependencies': ['common', 'sqlite'],
      'cflags': ['-isystem../deps/sqlite'],
      'include_dirs': ['<!(node -p "require(\'node-addon-api\').include_dir")'],
      'defines': ['NAPI_VERSION=8', 'NAPI_DISABLE_CPP_EXCEPTIONS'],
      # cJSON.c overrides -fvisibility with a pragma.
      # A name lookup cannot be cancelled, so its thread may outlive the worker that loaded us.
      'ldflags': ['-Wl,--exclude-libs,ALL,-z,nodelete'],
    },
    {
      'target_name': 'qiming-sandbox-helper',
      'type': 'executable',
      'win_delay_load_hook': 'false',
      'msvs_settings': {
        'VCLinkerTool': {
          'SubSystem': 1,  # the console
          # It may run elevated, so it takes libraries from System32 alone, never from its folder.
          'AdditionalOptions': ['/DEPENDENTLOADFLAG:0x800'],
          'AdditionalDependencies': ['delayimp.lib'],
          'DelayLoadDLLs': [
            'crypt32.dll', 'fwpuclnt.dll', 'netapi32.dll', 'ole32.dll', 'secur32.dll',
            'shell32.dll', 'userenv.dll', 'wtsapi32.dll',
          ],
        },
      },
      'sources': ['<!@(<(query) sources helper)'],
      'dependencies': ['common'],
      'cflags': ['-pthread'],
      # gyp links with the C++ driver; --as-needed drops the libstdc++ that it adds.
      'ldflags': ['-pthread', '<!@(<(query) helper-linkage)'],
    },
  ],
}
