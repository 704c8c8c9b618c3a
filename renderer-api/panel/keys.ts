/** Reads and writes one setting by its key with dots, which is also the `field` of its errors. */
import type { SandboxSettings, SettingsUpdate } from '@qiming/sandbox-native';

type Leaf = string | number | boolean | null | string[];

type KeysOf<Tree, Value> = {
  [Key in keyof Tree & string]-?: Tree[Key] extends Leaf | undefined
    ? Tree[Key] extends Value | undefined
      ? Key
      : never
    : `${Key}.${KeysOf<NonNullable<Tree[Key]>, Value>}`;
}[keyof Tree & string];

export type SettingKey = KeysOf<SandboxSettings, Leaf>;
export type ListKey = KeysOf<SandboxSettings, string[]>;
export type FlagKey = KeysOf<SandboxSettings, boolean>;

export function valueAt(settings: SandboxSettings, key: SettingKey): unknown {
  return key.split('.').reduce<unknown>((tree, name) => Reflect.get(Object(tree), name), settings);
}

export const listAt = (settings: SandboxSettings, key: ListKey) =>
  valueAt(settings, key) as string[];

export function updateAt(key: SettingKey, value: unknown): SettingsUpdate {
  return key.split('.').reduceRight((inner, name) => ({ [name]: inner }), value) as SettingsUpdate;
}

export function withEntries(settings: SandboxSettings, key: ListKey, entries: string[]) {
  return updateAt(key, [...listAt(settings, key), ...entries]);
}

export function withoutEntry(settings: SandboxSettings, key: ListKey, entry: string) {
  const rest = listAt(settings, key).filter((other) => other !== entry);
  return updateAt(key, rest);
}
