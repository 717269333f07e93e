/** A value that the supervisor left for this process. */
export function readVariable<Value>(name: string): Value {
  const json = process.env[name];
  if (!json) throw new Error(`${name} did not reach the agent. Its launcher must pass the environment on.`);
  return JSON.parse(json) as Value;
}
