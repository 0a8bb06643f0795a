using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using UnityEditor;
using UnityEditor.SceneManagement;
using UnityEngine;

/// <summary>Lays out twelve agents of one behavior in a new scene, and saves it.</summary>
public static class SceneBuilder
{
    const int DecisionPeriod = 5;
    const int Columns = 4;
    const int Rows = 3;
    const float Spacing = 8f;

    public static void Create<T>(
        string name, int observationSize, ActionSpec actions, int maxDecisions, System.Action<T> furnish)
        where T : Agent
    {
        if (!EditorSceneManager.SaveCurrentModifiedScenesIfUserWantsTo())
        {
            return;
        }
        var scene = EditorSceneManager.NewScene(NewSceneSetup.DefaultGameObjects, NewSceneMode.Single);
        for (var index = 0; index < Columns * Rows; index++)
        {
            var root = new GameObject(name + " Agent");
            var cell = new Vector3(index % Columns - (Columns - 1) / 2f, 0f, index / Columns - (Rows - 1) / 2f);
            root.transform.position = cell * Spacing;

            // In this order, because each component requires the one before it.
            var behavior = root.AddComponent<BehaviorParameters>();
            behavior.BehaviorName = name;
            behavior.BrainParameters.VectorObservationSize = observationSize;
            behavior.BrainParameters.ActionSpec = actions;

            var agent = root.AddComponent<T>();
            agent.MaxStep = maxDecisions * DecisionPeriod;
            furnish(agent);

            var requester = root.AddComponent<DecisionRequester>();
            requester.DecisionPeriod = DecisionPeriod;
            requester.TakeActionsBetweenDecisions = false;
        }
        Camera.main.transform.position = new Vector3(0f, 20f, -20f);
        Camera.main.transform.LookAt(Vector3.zero);

        if (!AssetDatabase.IsValidFolder("Assets/Scenes"))
        {
            AssetDatabase.CreateFolder("Assets", "Scenes");
        }
        EditorSceneManager.SaveScene(scene, AssetDatabase.GenerateUniqueAssetPath($"Assets/Scenes/{name}.unity"));
        EditorBuildSettings.scenes = new[] { new EditorBuildSettingsScene(scene.path, true) };
        // Otherwise training stalls whenever the game's window loses focus.
        PlayerSettings.runInBackground = true;
    }
}
